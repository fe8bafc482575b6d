"""What several spiders share."""

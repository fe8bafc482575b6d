"""What is made of stored records: exports, the report and alerts."""

"""The frontier, backoff and storage that the add-on installs. It knows no site."""

"""The search for a site's feeds."""

"""One rule for bad news: it is believed only once its host has since given good news."""

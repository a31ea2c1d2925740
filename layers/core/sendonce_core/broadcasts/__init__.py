"""One template, sent to a list of recipients."""

"""The site's page types."""

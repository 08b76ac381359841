"""All that makes a page work, and knows no page. docs/the-page.md is its manual."""

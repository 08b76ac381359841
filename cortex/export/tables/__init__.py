"""Tables for a terminal, a spreadsheet or a paper."""

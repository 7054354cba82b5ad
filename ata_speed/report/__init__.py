"""Results as HTML, workbooks and JSON. Nothing is computed here."""

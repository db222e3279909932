"""`export_model`: a fitted model as a workbook or a web page that needs no Python."""

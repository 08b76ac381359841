"""The pair viewer and the report, which the app shares."""

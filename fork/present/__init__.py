"""Words and JSON for what each verb did. One module a verb; no logic decides anything here."""

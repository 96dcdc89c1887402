"""From YAML to cells: read (`source`), lay over (`layers`), validate (`building`), expand (`grid`)."""

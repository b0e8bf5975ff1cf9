"""Sample selection: a frontier whose rows are seen only where a probit says so."""

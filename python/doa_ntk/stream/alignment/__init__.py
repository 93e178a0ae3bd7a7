"""Making separate receivers one array: their delays and phases, measured on a reference and removed."""

"""Budgets: what each dataset may spend, and what it has spent."""

"""The slide view and the painter that it shares with exports."""

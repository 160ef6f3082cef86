"""Tuneline behind the interfaces of others."""

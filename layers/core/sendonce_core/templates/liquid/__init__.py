"""The Liquid engine, within its sandbox. It is imported only when a template is first used."""

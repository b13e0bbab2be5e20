"""What the readers and the writers of each file format share."""

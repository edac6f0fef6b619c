"""What people read. All of it is made from a run's folder, so it can be made again."""

"""Running a seat's turns and knowing its state."""

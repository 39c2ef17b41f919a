"""What every public function needs for a run: checked arguments, opened maps, and the one record of it all."""

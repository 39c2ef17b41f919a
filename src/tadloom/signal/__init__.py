"""What the counts would be without domains: masks, balancing and distance decay."""

edition: 1

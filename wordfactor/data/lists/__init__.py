"""Tables of assets: stock lists, index members and holdings."""

"""`new`: small projects that work unedited."""

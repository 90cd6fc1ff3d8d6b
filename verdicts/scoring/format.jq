# What the two views of the scores share.

def count(condition): map(select(condition)) | length;

def tenths: . * 10 | round / 10;

def row($status; $text): "\($status + " " * (7 - ($status | length)))\(.name + " " * ([34 - (.name | length), 1] | max))\($text)";

def variant($name): .variants[] | select(.name == $name);

# Whether compare names that difference between the variant and the baseline.
def differs($name; $id): any(.comparisons[] | select(.variant == $name).differences[]; .id == $id);

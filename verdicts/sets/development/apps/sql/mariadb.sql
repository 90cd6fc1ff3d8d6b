CREATE TABLE products (id int PRIMARY KEY, name text, stock int);
INSERT INTO products SELECT seq, concat('product ', seq), 1000000 FROM seq_1_to_1000;

CREATE TABLE orders (id int PRIMARY KEY, customer int, product int);
INSERT INTO orders SELECT seq, seq % 10000, seq % 1000 + 1 FROM seq_1_to_40000;

CREATE TABLE products (id int PRIMARY KEY, name text, stock int);
INSERT INTO products SELECT n, 'product ' || n, 1000000 FROM generate_series(1, 1000) n;

CREATE TABLE orders (id int PRIMARY KEY, customer int, product int);
INSERT INTO orders SELECT n, n % 20000, n % 1000 + 1 FROM generate_series(1, 80000) n;

VACUUM ANALYZE products, orders;

CREATE DATABASE voting;
USE voting;

CREATE TABLE entries (id INT PRIMARY KEY, title VARCHAR(80) NOT NULL, rating INT NOT NULL, INDEX (rating));
INSERT INTO entries SELECT seq, CONCAT('Entry ', seq), seq * 7919 % 16001 FROM seq_1_to_16000;

CREATE TABLE sessions (
    id CHAR(36) CHARACTER SET ascii PRIMARY KEY,
    time BIGINT NOT NULL,
    address VARCHAR(45) NOT NULL,
    user_agent TEXT NOT NULL
);

CREATE USER voting@'127.0.0.1' IDENTIFIED BY 'voting';
GRANT SELECT, INSERT, UPDATE ON voting.* TO voting@'127.0.0.1';

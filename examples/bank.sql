-- Transfers between accounts. No race, crash or I/O error makes or loses money:
--
--     shakedown --workload examples/bank.sql --seeds 0..200

PRAGMA journal_mode = WAL;
PRAGMA synchronous = FULL;
PRAGMA busy_timeout = 20;
PRAGMA foreign_keys = ON;

CREATE TABLE accounts (
    id INTEGER PRIMARY KEY,
    owner TEXT NOT NULL,
    balance INTEGER NOT NULL
);
CREATE TABLE transfers (
    id INTEGER PRIMARY KEY,
    payer INTEGER NOT NULL REFERENCES accounts,
    payee INTEGER NOT NULL REFERENCES accounts,
    amount INTEGER NOT NULL CHECK (amount > 0),
    memo TEXT,
    made_at TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP
);
CREATE INDEX transfers_by_payer ON transfers (payer);

INSERT INTO accounts (owner, balance) VALUES ('Ada', 100), ('Bo', 100), ('Cy', 100), ('Di', 100);

-- Account 5 doesn't exist, so some transfers fail after the payer has been charged.

-- @transaction transfer
-- @weight 4
-- @param payer 1..4
-- @param payee 1..5
-- @param amount 1..80
-- @param memo text 0..600
BEGIN IMMEDIATE;
-- @require
UPDATE accounts SET balance = balance - :amount WHERE id = :payer AND balance >= :amount;
UPDATE accounts SET balance = balance + :amount WHERE id = :payee;
INSERT INTO transfers (payer, payee, amount, memo) VALUES (:payer, :payee, :amount, :memo);
COMMIT;

-- @transaction statement
-- @param account 1..4
BEGIN;
SELECT balance FROM accounts WHERE id = :account;
SELECT payee, amount, made_at FROM transfers WHERE payer = :account ORDER BY id;
COMMIT;

-- @invariant money is conserved
SELECT total FROM (SELECT sum(balance) AS total FROM accounts) WHERE total <> 400;

-- @invariant nobody is overdrawn
SELECT owner, balance FROM accounts WHERE balance < 0;

-- @invariant the transfers explain each balance
SELECT owner, balance FROM accounts AS account
WHERE balance <> 100
    + (SELECT total(amount) FROM transfers WHERE payee = account.id)
    - (SELECT total(amount) FROM transfers WHERE payer = account.id);

"""Imports orders.csv into shop.db. It skips the orders that it has seen, so it can be run again."""

import csv
import sqlite3
import sys

# With --mended, an order and its part in the totals are one transaction.
is_mended = "--mended" in sys.argv

db = sqlite3.connect("shop.db")
db.execute("CREATE TABLE IF NOT EXISTS orders(id INTEGER PRIMARY KEY, item, amount INTEGER)")
db.execute("CREATE TABLE IF NOT EXISTS sold(item PRIMARY KEY, amount INTEGER)")
with open("orders.csv", newline="") as orders:
    for number, item, amount in csv.reader(orders):
        order = (number, item, amount)
        if db.execute("INSERT OR IGNORE INTO orders VALUES (?, ?, ?)", order).rowcount:
            if not is_mended:
                db.commit()
            db.execute(
                "INSERT INTO sold VALUES (?, ?)"
                " ON CONFLICT DO UPDATE SET amount = amount + excluded.amount",
                (item, amount),
            )
        db.commit()
        print("saved order", number)

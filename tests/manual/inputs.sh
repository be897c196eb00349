#!/bin/sh
# Makes up, in the working directory, the files that the manual expects a reader to have.
set -eu

# candles FORMAT: 28 days of hours in each of three months. FORMAT takes the day, month and hour.
candles() {
    awk -v format="$1" 'BEGIN {
        print "Date,Open,High,Low,Close,Volume"
        for (i = 0; i < 3 * 28 * 24; i++) {
            first = 100 + 5 * sin(i / 7)
            last = 100 + 5 * sin((i + 1) / 7)
            printf format, 1 + int(i / 24) % 28, 1 + int(i / 672), i % 24
            print "," first "," first + 1 "," first - 1 "," last "," 10 + i % 13
        }
    }'
}

candles '%02d.%02d.2025 %02d:00' | tee prices.csv >newest.csv
candles '%02d/%02d/2025 %02d:00' >saved.csv
mkdir dumps
python3 -m zipfile -c dumps/BTCUSDT-1h-2025.zip prices.csv

cp docs/examples/city.png .
echo '{"grid_params": {"map_path": "res/city.png", "movement_range": [50, 150]}}' >manhattan32.json

#!/bin/sh
set -ex
backup="$PWD/backup.sh"
cd "$(mktemp -d)"
mkdir 'my notes' empty
echo milk > 'my notes/to do.txt'
echo rent > 'my notes/paid.txt'
touch 'my notes/photo.png'

sh "$backup" 'my notes' 'old notes'
test "$(ls -A 'old notes' | tr '\n' /)" = 'paid.txt/to do.txt/'
for folder in 'my notes' 'old notes'; do
  test ! -L "$folder/to do.txt"
  test "$(cat "$folder/to do.txt" "$folder/paid.txt" | tr '\n' /)" = milk/rent/
done

sh "$backup" empty nothing
test -z "$(ls -A nothing 2> /dev/null)"

# shellcheck shell=sh
# Removes the directory $1 when its owner is done with it, or dies.
# The owner holds the other end of descriptor 0. Descriptor 1 is the reading end of a pipe that
# every PostgreSQL process holds open. The server is in this script's process group.
trap '' HUP INT QUIT TERM

if read -r _; then
  command -p rm -rf -- "$1"
  exit
fi

# A server that has only just started can miss a signal.
while kill -s QUIT 0; do command -p sleep 1; done &
while read -r _; do :; done <&1
command -p rm -rf -- "$1"
kill -s KILL 0

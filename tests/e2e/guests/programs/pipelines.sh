seq 100000 | sort -R | sort -n -S 100K --parallel=2 | awk '{ sum += $1 } END { printf "%.0f\n", sum }'
yes | head -n 2 || echo "${PIPESTATUS[@]}"
diff <(seq 3) <(seq 4) || echo "status $?"
mkfifo queue
seq 5 >queue &
paste -sd+ queue
wait $!
coproc cat
echo echoed >&"${COPROC[1]}"
head -n 1 <&"${COPROC[0]}"
timeout 0.05 sleep 60 || echo "status $?"
(trap 'echo caught' USR1; kill -USR1 $BASHPID)
flock lock flock -n lock true || echo "status $?"

mkdir -p tree/{a,b}/{c,d}
for folder in tree/*/*; do seq 1000 >"$folder/naïve file"; done
ln -s a/c tree/link
ln tree/a/c/* tree/hard
truncate -s 50M tree/sparse
find tree -type f -print0 | xargs -0 -P 4 -n 1 sha256sum | sort
sed -i 's/1/one/' tree/b/*/*
grep -rc one tree/b | sort
cp -a tree copy
install -D -m 750 tree/hard copy/bin/installed
tar --sparse -czf tree.tgz copy
mkdir unpacked
tar -xpzf tree.tgz -C unpacked
tar -dzf tree.tgz
find unpacked ! -type d -printf '%p %y %m %n %s %l\n' | sort
rm -r tree copy unpacked

perl -e 'use POSIX; pipe R, W; if (fork) { close W; print <R>; wait; print $? >> 8, "\n" }
         else { print W strftime("%F\n", gmtime 0); exit 3 }'
TZ=Asia/Tokyo date -d @0
echo é | iconv -t latin1 | od -An -tx1

export GIT_{AUTHOR,COMMITTER}_{NAME=Tester,EMAIL=tester@example.com,DATE=2024-01-01T00:00:00Z} GIT_CONFIG_NOSYSTEM=1
git init -q -b main first
cd first
for number in {1..200}; do seq "$number" >"file$number"; done
ln -s file1 link
git add .
git commit -qm 'Add the files'
git checkout -qb side
git mv file9 moved
chmod +x file2
git commit -qam 'Move a file'
git checkout -q main
echo more >>file9
git stash -q
git stash pop -q
git commit -qam 'Change it'
git merge -q --no-edit side
git gc -q --aggressive
git fsck --strict
git clone -q . ../linked
git clone -q "file://$PWD" ../second
cd ../second
git revert --no-edit -m 1 HEAD
git push -q origin HEAD:reverted
git -C ../first log --all --topo-order --stat --format='%H %s'
git grep -c 199
git status --short

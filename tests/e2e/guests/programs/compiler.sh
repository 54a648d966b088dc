cat >square.c <<'END'
long square(long number) { return number * number; }
END
cat >main.c <<'END'
#include <stdio.h>
long square(long number);
int main(void)
{
    long sum = 0;
#pragma omp parallel for reduction(+ : sum)
    for (long i = 0; i < 1000; i++)
        sum += square(i);
    printf("%ld\n", sum);
    return 3;
}
END
cat >Makefile <<'END'
all: dynamic static optimized
libsquare.so: square.c; gcc -shared -fPIC -o $@ $<
libsquare.a: square.o; ar rcs $@ $<
dynamic: main.c libsquare.so; gcc -g -pipe -fopenmp -o $@ $< -L. -lsquare -Wl,-rpath,'$$ORIGIN'
static: main.c libsquare.a; gcc -static -o $@ $^
optimized: main.c square.c; gcc -O2 -flto -o $@ $^
END
make -s -j 2
make -q dynamic static optimized
for program in dynamic static optimized; do "./$program" || echo "status $?"; done
ldd dynamic | awk '{ print $1 }' | grep '^lib'
python3 -c 'import ctypes; print(ctypes.CDLL("./libsquare.so").square(12))'

// flags: -O0 -shared -fPIC
/* Built with -DNAME=a or -DNAME=b. Both have the same layout, so they take turns at one address. */
#define JOIN(stem, name) stem##_##name
#define OWN(stem, name) JOIN(stem, name)

int OWN(state, NAME), common;
__thread int OWN(local, NAME);

void OWN(work, NAME)(int value)
{
    OWN(state, NAME) = OWN(local, NAME) = common = value;
}

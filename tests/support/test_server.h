/* Makes host_discover find the server of tests/fixtures/two-sockets.xml: GPU k at bus 0x1a + 8k
 * with mlx5_k beside it, GPUs 0 and 1 on CPU 0 and the others on CPU 1. Its files are in a scratch
 * folder. */
#pragma once

/* For cmocka. Each test starts with an otherwise empty environment. */
int test_server_set_up(void **state);
int test_server_tear_down(void **state);

/* Writes one of the server's files, such as "sys/class/net/eno1/speed". */
void test_server_put(const char *path, const char *text);

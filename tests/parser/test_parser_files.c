/* Reading and writing files: encodings, wrong files, and what a failed write leaves behind. */
#include "tests/support/ir_text.h"
#include "tests/support/legacy.h"
#include <dirent.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static const float addends[] = {10, 20};

static void put(const char *path, const void *data, size_t size) {
    FILE *file = fopen(path, "wb");
    assert_non_null(file);
    assert_int_equal(fwrite(data, 1, size, file), size);
    assert_int_equal(fclose(file), 0);
}

static void put_text(const char *path, const char *text) {
    put(path, text, strlen(text));
}

static int64_t size_of(const char *path) {
    struct stat about;
    return stat(path, &about) == 0 ? about.st_size : -1;
}

/* Returns how many files there were. */
static int empty_folder(void) {
    DIR *folder = opendir(".");
    int count = 0;
    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        count += unlink(entry->d_name) == 0;
    if (folder)
        closedir(folder);
    return count;
}

static int put_network(void **state) {
    (void)state;
    empty_folder();
    put_text("net.xml", IR_SUM);
    put("net.bin", addends, sizeof addends);
    return 0;
}

static void assert_sums(const char *xml, const char *weights) {
    test_graph graph = {.inputs = {1, {test_tensor("[2]{1,2}", 0)}}};
    assert_ok(irr_network_read(xml, weights, NULL, &graph.network));
    test_assert_outputs(&graph, "[2]{11,22}");
    test_graph_free(&graph);
}

static void assert_refused(const char *xml, const char *weights, const char *message) {
    irr_network *network = (irr_network *)&network;
    assert_fails(irr_network_read(xml, weights, NULL, &network), message);
    assert_null(network);
}

static void ordinary_spellings_read_the_same(void **state) {
    (void)state;
    assert_sums("net.xml", NULL);
    put_text("r\xc3\xa9seau 1.xml",
             "\xef\xbb\xbf<?xml version='1.0'?>\r\n<!-- <net/> -->\r\n" IR_SUM_WITH(IR_LAYER(
                 1, "c", "Const",
                 "\r\n<data size=' 8' offset='0 '/>" IR_OUTPUT("<dim>\r\n 2<!-- two --> </dim>"))) "\r\n");
    assert_sums("r\xc3\xa9seau 1.xml", "net.bin");
    static const uint16_t wide[] = u"\ufeff<?xml version='1.0' encoding='UTF-16'?>" IR_SUM;
    put("net.xml", wide, sizeof wide - sizeof *wide);
    assert_sums("net.xml", NULL);
}

static void wrong_files_are_named(void **state) {
    (void)state;
    assert_refused("none.xml", NULL, "none.xml: cannot open it");
    assert_refused(".", NULL, "is a folder");
    assert_refused("net.xml", "none.bin",
                   "net.xml: layer 'c1' (Const): weights file none.bin: cannot open it");
    assert_refused("net.bin", "net.xml", "swapped");
    assert_refused("net.xml", "net.xml", "swapped");
    put_text("other", "");
    assert_refused("other", NULL, "other: not an IR network: it is empty");
    assert_refused("net.xml", "other", "weights file other: is empty");
    put_text("other", "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 8\n");
    assert_refused("other", NULL, "Git LFS pointer");
    assert_refused("net.xml", "other", "Git LFS pointer");
    put_text("other", "\x08\x07\x12\x07pytorch");
    assert_refused("other", NULL, "ONNX");
    put_text("other", "name: \"LeNet\"");
    assert_refused("other", NULL, "it is not XML");
}

static void weights_of_the_right_size_may_hold_anything(void **state) {
    (void)state;
    static const char *const contents[] = {"<net ver", "<?xml ve", "\xef\xbb\xbf<net ", "GGUF1234",
                                           "1234TFL3"};
    put_text("net.xml", IR_NET(11, IR_CONST(0, "u8", "8", 0, 8) IR_RESULT(1), IR_EDGE(0, 1, 0)));
    for (int i = 0; i < TEST_LENGTH(contents); i++) {
        test_graph graph = {0};
        test_tensors outputs;
        put_text("net.bin", contents[i]);
        assert_ok(irr_network_read("net.xml", NULL, NULL, &graph.network));
        assert_ok(test_graph_run(&graph, NULL, &outputs, NULL));
        assert_memory_equal(outputs.at[0].data, contents[i], 8);
        test_tensors_free(&outputs);
        test_graph_free(&graph);
    }
}

static void writing_spares_the_source(void **state) {
    (void)state;
    irr_network *network;
    assert_ok(irr_network_read("net.xml", NULL, NULL, &network));
    assert_int_equal(symlink("net.xml", "link.xml"), 0);
    assert_fails(irr_network_write(network, "./net.xml", "new.bin"), "will not overwrite");
    assert_fails(irr_network_write(network, "link.xml", NULL), "will not overwrite");
    assert_fails(irr_network_write(network, "net.v11", NULL), "net.bin: will not overwrite");
    assert_fails(irr_network_write(network, "new.bin", NULL), "different files");
    assert_fails(irr_network_write(network, "new", "./new"), "cannot create it");
    assert_fails(irr_network_write(network, "none/new.xml", NULL), "none/new.xml: cannot create it");
    assert_ok(irr_network_write(network, "new.xml", NULL));
    irr_network_free(network);
    assert_sums("new.xml", NULL);
    assert_int_equal(empty_folder(), 5);
}

static void writing_spares_weights_that_were_not_named(void **state) {
    (void)state;
    irr_network *network;
    assert_ok(irr_network_read("net.xml", NULL, NULL, &network));
    put_text("model.bin", "old");
    assert_fails(irr_network_write(network, "model.xml", NULL), "model.bin: will not overwrite it");
    put_text("model.xml", "old");
    put_text("model.v11", "old");
    assert_fails(irr_network_write(network, "model.v11", NULL), "the weights of model.xml");
    assert_fails(irr_network_write(network, "model", NULL), "the weights of model.xml");
    assert_int_equal(size_of("model.bin"), 3);
    assert_ok(irr_network_write(network, "model.xml", NULL));
    assert_ok(irr_network_write(network, "model.v11", "model.bin"));
    for (int i = 0; i < 2; i++)
        assert_ok(irr_network_write(network, "new.v11", NULL));
    irr_network_free(network);
    assert_sums("model.v11", NULL);
    assert_int_equal(empty_folder(), 7);
}

static unsigned mode_of(const char *path) {
    struct stat about;
    assert_int_equal(stat(path, &about), 0);
    return about.st_mode & 0777;
}

static void replaced_files_keep_their_permissions(void **state) {
    (void)state;
    irr_network *network;
    assert_ok(irr_network_read("net.xml", NULL, NULL, &network));
    const mode_t mask = umask(022);
    assert_ok(irr_network_write(network, "new.xml", NULL));
    assert_int_equal(mode_of("new.bin"), 0644);
    assert_int_equal(chmod("new.xml", 0660) | chmod("new.bin", 0600), 0);
    assert_ok(irr_network_write(network, "new.xml", NULL));
    umask(mask);
    assert_int_equal(mode_of("new.xml"), 0660);
    assert_int_equal(mode_of("new.bin"), 0600);
    irr_network_free(network);
}

/* A program can give a layer such names, though no file can. */
static void what_xml_cannot_hold_is_not_written(void **state) {
    (void)state;
    static const char *const rows[][3] = {
        {"caf\xe9", "key", "1"}, {"y", "a='1' b", "1"}, {"y", "key", "\xef\xbf\xbf"}};
    for (int i = 0; i < TEST_LENGTH(rows); i++) {
        irr_network *network;
        irr_id x, y;
        assert_ok(irr_network_create(NULL, &network));
        assert_ok(irr_network_add_input(network, "x", &(irr_tensor){0}, &x));
        assert_ok(irr_network_add_layer(network, "Sin", rows[i][0],
                                        (const char *[]){rows[i][1], rows[i][2], NULL}, 1, &x, 1, &y));
        assert_ok(irr_network_add_output(network, y));
        assert_fails(irr_network_write(network, "new.xml", NULL), "new.xml: XML cannot hold");
        irr_network_free(network);
    }
    assert_int_equal(empty_folder(), 2);
}

static void a_full_disk_leaves_earlier_files_whole(void **state) {
    (void)state;
    irr_network *network;
    assert_ok(irr_network_read("net.xml", NULL, NULL, &network));
    put_text("new.xml", "old");
    put_text("new.bin", "old");
    struct rlimit limit;
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &limit), 0);
    signal(SIGXFSZ, SIG_IGN);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &(struct rlimit){100, limit.rlim_max}), 0);
    const irr_status status = irr_network_write(network, "new.xml", NULL);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &limit), 0);
    assert_fails(status, "new.xml: cannot write it");
    irr_network_free(network);
    assert_true(size_of("new.xml") == 3 && size_of("new.bin") == 3);
    assert_int_equal(empty_folder(), 4);
}

int main(void) {
    char folder[] = P_tmpdir "/irrun-test-XXXXXX";
    if (!mkdtemp(folder) || chdir(folder) != 0)
        return 1;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(ordinary_spellings_read_the_same, put_network),
        cmocka_unit_test_setup(wrong_files_are_named, put_network),
        cmocka_unit_test_setup(weights_of_the_right_size_may_hold_anything, put_network),
        cmocka_unit_test_setup(writing_spares_the_source, put_network),
        cmocka_unit_test_setup(writing_spares_weights_that_were_not_named, put_network),
        cmocka_unit_test_setup(replaced_files_keep_their_permissions, put_network),
        cmocka_unit_test_setup(what_xml_cannot_hold_is_not_written, put_network),
        cmocka_unit_test_setup(a_full_disk_leaves_earlier_files_whole, put_network),
    };
    const int failed = cmocka_run_group_tests(tests, NULL, NULL);
    empty_folder();
    return failed + (rmdir(folder) != 0);
}

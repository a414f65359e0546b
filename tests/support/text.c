/* Reading and writing the harness's little texts. */
#include "tests/support/internal.h"

#define BLANKS " \t\n"

bool test_at_end(const char **text) {
    *text += strspn(*text, BLANKS);
    return !**text;
}

bool test_accept(const char **text, const char *token) {
    if (test_at_end(text) || strncmp(*text, token, strlen(token)) != 0)
        return false;
    *text += strlen(token);
    return true;
}

void test_expect(const char **text, const char *token) {
    if (!test_accept(text, token))
        TEST_FAIL("the test's text needs '%s' at \"%s\"", token, *text);
}

test_word test_read_until(const char **text, const char *stops) {
    test_word word = {{0}};
    *text += strspn(*text, BLANKS);
    for (size_t length = 0; **text && !strchr(BLANKS, **text) && !strchr(stops, **text); length++) {
        assert_true(length + 1 < sizeof word.text);
        word.text[length] = *(*text)++;
    }
    return word;
}

const char *test_format(const char *format, ...) {
    static _Thread_local char buffers[16][4096];
    static _Thread_local int turn;
    char *buffer = buffers[turn++ % TEST_LENGTH(buffers)];
    va_list arguments;
    va_start(arguments, format);
    const int length = vsnprintf(buffer, sizeof buffers[0], format, arguments);
    va_end(arguments);
    assert_in_range(length, 0, sizeof buffers[0] - 1);
    return buffer;
}

void test_assert_status(irr_status status, const char *error, const char *file, int line) {
    if (error ? status != IRR_OK && strstr(irr_last_error(), error) : status == IRR_OK)
        return;
    if (error)
        print_error("expected a failure with \"%s\"\n", error);
    print_error("got %s\n", status == IRR_OK ? "success" : irr_last_error());
    _fail(file, line);
    abort();
}

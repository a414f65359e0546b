#include "cli/base/support.h"

#include <ctype.h>
#include <float.h>
#include <inttypes.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <strings.h>
#include <time.h>
#include <unistd.h>

/* Returns the bytes of the UTF-8 character that starts here. A stray byte counts as one of Latin-1. */
static int read_character(const char *text, unsigned *code) {
    const unsigned char *bytes = (const unsigned char *)text;
    int length = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : bytes[0] >= 0xc0 ? 2 : 1;
    unsigned whole = bytes[0] & 0xff >> length;
    *code = bytes[0];
    for (int i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 1;
        whole = whole << 6 | (bytes[i] & 0x3f);
    }
    if (length > 1)
        *code = whole;
    return length;
}

void replace_controls(char *text, char substitute) {
    char *end = text;
    for (int length; *text; text += length) {
        unsigned code;
        length = read_character(text, &code);
        if (code < ' ' || (code >= 0x7f && code <= 0x9f))
            *end++ = substitute;
        else
            end = (char *)memmove(end, text, length) + length;
    }
    *end = 0;
}

static _Thread_local FILE *diverted;

void notes_divert(FILE *stream) {
    diverted = stream;
}

void note(const char *format, ...) {
    char line[8192];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    replace_controls(line, ' ');
    if (!diverted)
        fflush(stdout);
    /* On a terminal, a progress bar may be on this line. */
    fprintf(diverted ? diverted : stderr, "%sirrun: %s\n", isatty(STDERR_FILENO) ? "\r\033[K" : "", line);
}

/* The library names an option as (IRR_OPTION_MAX_LAYERS), where the user needs (--limit layers=N). */
void note_last_error(const char *subject) {
    static const char mark[] = "(IRR_OPTION_MAX_";
    char *message = format_text("%s%s%s", subject ? subject : "", subject ? ": " : "", irr_last_error());
    char *option = strrchr(message, '(');
    if (option && strncmp(option, mark, strlen(mark)) == 0 && ends_with(option, ")")) {
        char *name = option + strlen(mark);
        *option = name[strlen(name) - 1] = 0;
        for (char *c = name; *c; c++)
            *c = (char)(*c == '_' ? '-' : tolower((unsigned char)*c));
        note("%s(--limit %s=N)", message, name);
    } else if (option && strcmp(option, "(IRR_OPTION_SPARE_WEIGHTS)") == 0) {
        note("%.*s(--spare-weights)", (int)(option - message), message);
    } else {
        note("%s", message);
    }
    free(message);
}

void *checked(void *pointer) {
    if (!pointer) {
        notes_divert(NULL);
        note("out of memory");
        exit(EXIT_FAILURE);
    }
    return pointer;
}

void *allocate(size_t count, size_t size) {
    return checked(calloc(count ? count : 1, size));
}

char *format_text(const char *format, ...) {
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return checked(length < 0 ? NULL : text);
}

void *make_room(void *array, size_t count, size_t size) {
    bool full = (count & (count - 1)) == 0; /* capacities are powers of two */
    return full ? checked(reallocarray(array, count ? 2 * count : 1, size)) : array;
}

void text_list_add(text_list *list, const char *text) {
    list->items = make_room(list->items, list->count, sizeof *list->items);
    list->items[list->count++] = checked(strdup(text));
}

void text_list_free(text_list *list) {
    for (int i = 0; i < list->count; i++)
        free(list->items[i]);
    free(list->items);
    *list = (text_list){0};
}

size_t cut_length(const char *text, size_t most) {
    size_t length = strnlen(text, most);
    while (length > 0 && (text[length] & 0xc0) == 0x80)
        length--;
    return length;
}

short_text printable(const char *name) {
    short_text result = {""};
    memcpy(result.text, name, cut_length(name, sizeof result.text - 1));
    replace_controls(result.text, ' ');
    return result;
}

short_text shape_text(const irr_tensor *tensor) {
    if (tensor->rank == IRR_DYNAMIC)
        return (short_text){"[...]"};
    short_text result = {"["};
    char *end = result.text + 1;
    for (int axis = 0; axis < tensor->rank; axis++) {
        if (axis > 0)
            *end++ = ',';
        if (tensor->dims[axis] == IRR_DYNAMIC)
            *end++ = '?';
        else
            end += sprintf(end, "%" PRId64, tensor->dims[axis]);
    }
    *end = ']';
    return result;
}

bool ends_with(const char *text, const char *suffix) {
    size_t length = strlen(text), suffix_length = strlen(suffix);
    return length >= suffix_length && strcasecmp(text + length - suffix_length, suffix) == 0;
}

int find_choice(const char *choices, const char *text) {
    for (int index = 0; *choices; index++) {
        size_t length = strcspn(choices, "|");
        if (length == strlen(text) && strncasecmp(choices, text, length) == 0)
            return index;
        choices += length + (choices[length] == '|');
    }
    return -1;
}

double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static atomic_int held_interrupt;

static void hold_interrupt(int signal_number) {
    held_interrupt = signal_number;
}

/* A signal mask would not do, since it holds for one thread only. Ignored signals stay so, as under nohup. */
static void handle_interrupts(void (*handler)(int)) {
    static const int signals[] = {SIGINT, SIGTERM, SIGHUP};
    for (int i = 0; i < COUNT_OF(signals); i++) {
        struct sigaction old;
        if (sigaction(signals[i], NULL, &old) == 0 && old.sa_handler != SIG_IGN)
            signal(signals[i], handler);
    }
}

void interrupts_hold(void) {
    handle_interrupts(hold_interrupt);
}

void interrupts_release(void) {
    handle_interrupts(SIG_DFL);
    if (held_interrupt)
        raise(held_interrupt);
}

bool is_float_type(irr_type type) {
    return type == IRR_F32 || type == IRR_F16 || type == IRR_BF16 || type == IRR_F64;
}

long double tensor_value(const irr_tensor *tensor, int64_t index) {
    _Static_assert(LDBL_MANT_DIG >= 64, "a long double holds every integer");
    const void *data = tensor->data;
    switch (tensor->type) {
    case IRR_F32:
        return ((const float *)data)[index];
    case IRR_F64:
        return ((const double *)data)[index];
    case IRR_I64:
        return ((const int64_t *)data)[index];
    case IRR_I32:
        return ((const int32_t *)data)[index];
    case IRR_I16:
        return ((const int16_t *)data)[index];
    case IRR_I8:
        return ((const int8_t *)data)[index];
    case IRR_U64:
        return ((const uint64_t *)data)[index];
    case IRR_U32:
        return ((const uint32_t *)data)[index];
    case IRR_U16:
        return ((const uint16_t *)data)[index];
    default:
        return ((const uint8_t *)data)[index];
    }
}

bool tensor_allocate(irr_tensor *tensor) {
    int64_t bytes = irr_tensor_bytes(tensor);
    tensor->data = bytes < 0 ? NULL : calloc(bytes + 1, 1);
    return tensor->data || fail("no memory for a tensor of shape %s", shape_text(tensor).text);
}

bool tensor_convert(const irr_tensor *tensor, irr_type type, irr_tensor *copy) {
    *copy = *tensor;
    copy->type = type;
    copy->layout = IRR_PLAIN;
    return tensor_allocate(copy) && succeeded(irr_tensor_copy(tensor, copy));
}

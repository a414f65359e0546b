/* Messages, memory and text, for every command. A function of this program that returns false or NULL has
 * already told the user why. */
#ifndef CLI_SUPPORT_H
#define CLI_SUPPORT_H

#include <irrun/vision.h>

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))
#define COUNT_OF(array) ((int)(sizeof(array) / sizeof *(array)))

/* Prints a line on standard error. */
void note(const char *format, ...) PRINTF_LIKE(1);

/* The calling thread's later notes go to this stream; NULL ends that. */
void notes_divert(FILE *stream);

#define fail(...) (note(__VA_ARGS__), false)

/* Prints the library's last message, after `subject` unless that is NULL. */
void note_last_error(const char *subject);

/* Whether a library call succeeded. If not, prints its message. */
static inline bool succeeded_on(const char *subject, irr_status status) {
    if (status != IRR_OK)
        note_last_error(subject);
    return status == IRR_OK;
}

static inline bool succeeded(irr_status status) {
    return succeeded_on(NULL, status);
}

/* These end the program when memory runs out. allocate() gives zeros. */
void *checked(void *pointer) __attribute__((returns_nonnull));
void *allocate(size_t count, size_t size) __attribute__((returns_nonnull));
char *format_text(const char *format, ...) PRINTF_LIKE(1) __attribute__((returns_nonnull));

/* Grows an array of `count` elements, made by earlier calls alone, to take one more. */
void *make_room(void *array, size_t count, size_t size) __attribute__((returns_nonnull));

/* A list of strings that it owns. */
typedef struct text_list {
    char **items;
    int count;
} text_list;

void text_list_add(text_list *list, const char *text);
void text_list_free(text_list *list);

/* Text returned by value, for use within one expression. */
typedef struct short_text {
    char text[256];
} short_text;

/* The length of the text, or of the whole UTF-8 characters within its first `most` bytes. */
size_t cut_length(const char *text, size_t most);

/* In place. These are the controls of ASCII and the C1 set, which terminals obey too. */
void replace_controls(char *text, char substitute);

/* A name from a file, cut to fit and without the control characters that would act on a terminal. */
short_text printable(const char *name);

/* Such as "[1,3,?,?]". */
short_text shape_text(const irr_tensor *tensor);

/* In any letter case. */
bool ends_with(const char *text, const char *suffix);

/* The index of `text` among choices such as "a|b", in any letter case; -1 if it is none. */
int find_choice(const char *choices, const char *text);

double seconds_now(void);

/* SIGINT, SIGTERM and SIGHUP that come between these calls end the program only in the second. */
void interrupts_hold(void);
void interrupts_release(void);

bool is_float_type(irr_type type);

/* Exactly, from a plain tensor of f32, f64, or integers of whole bytes. */
long double tensor_value(const irr_tensor *tensor, int64_t index);

/* Gives a static tensor zeroed data, which the caller frees. */
bool tensor_allocate(irr_tensor *tensor);

/* A copy in plain layout and this type, whose data the caller frees. */
bool tensor_convert(const irr_tensor *tensor, irr_type type, irr_tensor *copy);

#endif

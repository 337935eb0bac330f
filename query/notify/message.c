#include "query/notify/message.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "lib/base/text.h"
#include "query/api/access/keys.h"

#define MOST_ADDRESS_BYTES 254
#define MOST_SUBJECT_BYTES 900 /* a header's line may have 998 */
#define ENCODED_LINE_BYTES 72
#define ENCODED_WORD_BYTES 42 /* with room for one more character */

/* Quoted-printable text cannot hold it. */
#define BOUNDARY "=_gridlog"

bool message_is_address(const char *text)
{
    const size_t length = strlen(text);

    for (size_t i = 0; i < length; i++) {
        const unsigned char byte = (unsigned char)text[i];

        if (byte < 0x80 && !isalnum(byte) && strchr(i == 0 ? "_" : "._+-=%'#&~$@", byte) == NULL)
            return false;
    }
    return length > 0 && length <= MOST_ADDRESS_BYTES && text[length - 1] != '@';
}

bool message_read_addresses(const char *list, request_words *addresses, struct error *error)
{
    request_words entries = {0}, words = {0};
    bool is_sound = true;

    request_split(list, ",;", &entries);
    for (size_t i = 0; i < entries.count; i++) {
        char *bracket = strchr(entries.items[i], '<');

        if (bracket != NULL)
            bracket[strcspn(bracket, ">")] = '\0';
        request_split(bracket != NULL ? bracket + 1 : entries.items[i], " \t", &words);
    }
    for (size_t i = 0; i < words.count; i++) {
        if (message_is_address(words.items[i]))
            VECTOR_PUSH(addresses, memory_copy_text(words.items[i]));
        else if (*words.items[i] != '\0')
            is_sound = error_set(error, "'%s' is not a mail address", words.items[i]);
    }
    request_free_words(&entries);
    request_free_words(&words);
    return is_sound;
}

/* As it is if it can be, since people filter on Slurm's subjects; else as words of RFC 2047. */
static void put_subject(FILE *out, const char *subject)
{
    char text[MOST_SUBJECT_BYTES + 1];
    const size_t length = text_escape(text, sizeof text, subject, TEXT_FOR_TERMINAL);
    bool is_plain = strstr(text, "=?") == NULL;
    int used = 0;

    for (size_t i = 0; i < length; i++)
        is_plain &= (unsigned char)text[i] < 0x80;
    if (is_plain) {
        fprintf(out, "Subject: %s\n", text);
        return;
    }
    fputs("Subject: =?UTF-8?Q?", out);
    for (size_t i = 0; i < length; i++) {
        const unsigned char byte = (unsigned char)text[i];

        if (used >= ENCODED_WORD_BYTES && (byte & 0xc0) != 0x80) {
            fputs("?=\n =?UTF-8?Q?", out);
            used = 0;
        }
        used +=
            byte < 0x80 && isalnum(byte) ? fprintf(out, "%c", byte) : fprintf(out, "=%02X", byte);
    }
    fputs("?=\n", out);
}

static void put_part(FILE *out, const char *type, const char *text)
{
    int used = 0;

    fprintf(out,
            "--" BOUNDARY "\nContent-Type: text/%s; charset=UTF-8\n"
            "Content-Transfer-Encoding: quoted-printable\n\n",
            type);
    for (; *text != '\0'; text++) {
        const unsigned char byte = (unsigned char)*text;
        const bool is_plain = byte < 0x7f && byte != '=' && (byte != ' ' || text[1] != '\n');

        if (byte != '\n' && used > ENCODED_LINE_BYTES) {
            fputs("=\n", out);
            used = 0;
        }
        used += is_plain ? fprintf(out, "%c", byte) : fprintf(out, "=%02X", byte);
        used = byte == '\n' ? 0 : used;
    }
    fputc('\n', out);
}

static void put_headers(FILE *out, const struct notify_config *config, const request_words *to)
{
    const time_t now = time(NULL);
    char date[64], id[33], host[HOST_NAME_MAX + 1] = "localhost";
    struct tm local;

    strftime(date, sizeof date, "%a, %d %b %Y %T %z", localtime_r(&now, &local));
    keys_draw_hex(id, sizeof id / 2);
    gethostname(host, sizeof host - 1);
    fprintf(out, "Date: %s\nMessage-ID: <%s@%s>\nAuto-Submitted: auto-generated\n", date, id, host);
    if (*config->from != '\0')
        fprintf(out, "From: %s\n", config->from);
    if (message_is_address(config->help) && strchr(config->help, '@') != NULL)
        fprintf(out, "Reply-To: %s\n", config->help);
    for (size_t i = 0; i < to->count; i++)
        fprintf(out, "%s %s%s\n", i == 0 ? "To:" : "", to->items[i], i + 1 < to->count ? "," : "");
}

char *message_write(const struct notify_config *config, const request_words *to,
                    const char *subject, struct document *body)
{
    char *message;
    size_t length;
    FILE *out = memory_check(open_memstream(&message, &length));

    put_headers(out, config, to);
    put_subject(out, subject);
    if (body != NULL) {
        document_finish(body);
        fputs("MIME-Version: 1.0\nContent-Type: multipart/alternative; boundary=\"" BOUNDARY
              "\"\n\n",
              out);
        put_part(out, "plain", body->text);
        put_part(out, "html", body->html);
        fputs("--" BOUNDARY "--", out);
    }
    fputc('\n', out);
    return memory_check(fclose(out) == 0 ? message : NULL);
}

/* POST /files. The body goes into the sandbox as it comes, and each file takes its name once it is whole. */
#include "host/server/guest/framing/multipart.h"
#include "host/server/guest/gzip.h"
#include "host/server/guest/handlers.h"
#include "host/server/guest/requests.h"
#include "host/server/guest/transfers.h"
#include "host/text/units.h"

#include <string.h>

/* The reply names each file, so the names are bounded too. */
enum { FILES_MAX = 4096, NAMES_MAX = 512 * 1024 };

struct upload {
    struct exchange *exchange;
    struct sandbox *sandbox;
    const char *asked; /* the path in the query, or NULL */
    struct multipart *form;
    glovebox_transfer *transfer;
    struct path path;
    uint64_t file_bytes, body_bytes;
    size_t count, name_bytes;
    cJSON *written;
};

static void upload_free(struct upload *upload)
{
    glovebox_transfer_free(upload->transfer);
    cJSON_Delete(upload->written);
}

static int refuse_size(const struct upload *upload)
{
    return exchange_fail(upload->exchange, 413, "the upload is over the server's --max-files limit of %s",
                         format_size(sandbox_limits(upload->sandbox)->max_files).text);
}

static int begin_file(struct upload *upload, const char *path)
{
    TRY(guest_path(upload->exchange, "a path or a file name", path, &upload->path));
    upload->name_bytes += strlen(upload->path.text);
    if (++upload->count > FILES_MAX || upload->name_bytes > NAMES_MAX)
        return exchange_fail(
            upload->exchange, 413,
            "an upload has at most %d files and 512K of paths; those before %.400s are written", FILES_MAX,
            upload->path.text);
    glovebox_file_request request = {.operation = GLOVEBOX_WRITE, .path = upload->path.text};
    upload->transfer = transfer_begin(upload->exchange, upload->sandbox, &request);
    return upload->transfer ? 0 : -1;
}

static int add_to_file(struct upload *upload, const char *data, size_t size)
{
    if ((upload->file_bytes += size) > sandbox_limits(upload->sandbox)->max_files)
        return refuse_size(upload);
    for (size_t done = 0; done < size;) {
        glovebox_error error;
        int64_t taken = glovebox_transfer_write(upload->transfer, 0, data + done, size - done, &error);
        if (taken < 0)
            return fail_in(upload->exchange, upload->sandbox, &error);
        if ((done += (size_t)taken) < size)
            TRY(transfer_await(upload->exchange, upload->sandbox, upload->transfer, NULL, NULL));
    }
    return 0;
}

static int end_file(struct upload *upload)
{
    AUTO_TRANSFER transfer = TAKE(upload->transfer);
    glovebox_transfer_close_input(transfer);
    while (TRY(transfer_await(upload->exchange, upload->sandbox, transfer, NULL, NULL)) !=
           GLOVEBOX_TRANSFER_ENDED)
        continue;
    cJSON *item = json_append_object(upload->written);
    bool added = json_add_text(item, "name", path_name(upload->path.text)) &&
                 json_add_text(item, "type", "file") && json_add_text(item, "path", upload->path.text);
    return added ? 0 : fail_for(upload->exchange, server_out_of_memory);
}

static bool begin_part(void *state, const char *name, const char *filename)
{
    struct upload *upload = state;
    if (strcmp(name, "file") != 0)
        return !exchange_fail(upload->exchange, 400, "each part must be named 'file', not '%.100s'", name);
    if (upload->asked && upload->count)
        return !exchange_fail(upload->exchange, 400, "with a path in the query, there can be only one part");
    return !begin_file(upload, upload->asked ? upload->asked : filename);
}

static bool add_to_part(void *upload, const char *data, size_t size)
{
    return !add_to_file(upload, data, size);
}

static bool end_part(void *upload)
{
    return !end_file(upload);
}

static int refuse_form(const struct upload *upload)
{
    const char *fault = upload->form->fault;
    return fault ? exchange_fail(upload->exchange, 400, "the form is malformed: %s", fault) : -1;
}

/* What frames the files is bounded, as the files are. */
static bool has_too_much_framing(const struct upload *upload, uint64_t bytes)
{
    return bytes >
           upload->file_bytes + upload->file_bytes / 64 + BODY_MAX + upload->count * MULTIPART_HEADERS_MAX;
}

static int take_plain(void *state, const char *data, size_t size)
{
    struct upload *upload = state;
    if (!upload->form)
        return add_to_file(upload, data, size);
    if (!multipart_feed(upload->form, data, size))
        return refuse_form(upload);
    return has_too_much_framing(upload, upload->body_bytes += size)
               ? exchange_fail(upload->exchange, 413, "the form holds too much that is in no file")
               : 0;
}

static int read_body(struct upload *upload, struct gzip *gzip)
{
    for (uint64_t received = 0;;) {
        const void *data;
        size_t size = (size_t)TRY(exchange_read(upload->exchange, &data));
        if (!size)
            return gzip ? gzip_finish(gzip) : 0;
        TRY(gzip ? gzip_feed(gzip, data, size, take_plain, upload) : take_plain(upload, data, size));
        if (has_too_much_framing(upload, received += size))
            return exchange_fail(upload->exchange, 413, "the body holds too much that is in no file");
    }
}

static int read_form(struct upload *upload, struct gzip *gzip)
{
    static const struct multipart_sink sink = {begin_part, add_to_part, end_part};
    if (!multipart_start(upload->form, exchange_header(upload->exchange, "Content-Type"), &sink, upload))
        return refuse_form(upload);
    TRY(read_body(upload, gzip));
    if (!multipart_finish(upload->form))
        return refuse_form(upload);
    return upload->count ? 0 : exchange_fail(upload->exchange, 400, "the form has no file");
}

static int read_file(struct upload *upload, struct gzip *gzip)
{
    uint64_t size = exchange_body_size(upload->exchange);
    if (!gzip && size != CHUNKED && size > sandbox_limits(upload->sandbox)->max_files)
        return refuse_size(upload);
    TRY(begin_file(upload, upload->asked));
    TRY(read_body(upload, gzip));
    return end_file(upload);
}

int upload_files(struct exchange *exchange, struct sandbox *sandbox)
{
    TRY(check_user(exchange));
    bool is_form = has_content_type(exchange, "multipart/form-data");
    if (!is_form && !has_content_type(exchange, "application/octet-stream"))
        return exchange_fail(exchange, 415,
                             "the Content-Type must be multipart/form-data or application/octet-stream");
    CLEANUP(gzip_free) struct gzip *gzip = NULL;
    TRY(gzip_open(exchange, &gzip));
    struct multipart form;
    const char *asked = exchange_query(exchange, "path");
    CLEANUP(upload_free)
    struct upload upload = {.exchange = exchange,
                            .sandbox = sandbox,
                            .asked = asked && asked[0] ? asked : NULL,
                            .form = is_form ? &form : NULL,
                            .written = cJSON_CreateArray()};
    TRY(is_form ? read_form(&upload, gzip) : read_file(&upload, gzip));
    return exchange_reply_json(exchange, 200, TAKE(upload.written));
}

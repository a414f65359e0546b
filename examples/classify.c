/* Prints the best classes of a PNG picture, or the objects in it:  classify NET.xml PICTURE.png
 *
 *   cc classify.c $(pkg-config --cflags --libs irrun libpng) -o classify */
#include <irrun/vision.h>

#include <png.h>
#include <stdio.h>
#include <stdlib.h>

/* The caller frees the pixels. */
static int read_picture(const char *path, irr_picture *picture) {
    png_image png = {0};
    png.version = PNG_IMAGE_VERSION;
    int done = png_image_begin_read_from_file(&png, path);
    if (done) {
        png.format = PNG_FORMAT_RGB;
        png.flags |= PNG_IMAGE_FLAG_16BIT_sRGB; /* or 16 bits would be taken as linear, and brightened */
        void *pixels = calloc(png.height, (size_t)png.width * 3);
        irr_picture rgb = {png.width, png.height, 3, IRR_U8, pixels, 0, 0};
        *picture = rgb;
        done = png_image_finish_read(&png, NULL, pixels, 0, NULL);
    }
    if (!done)
        fprintf(stderr, "%s: %s\n", path, png.message);
    return done;
}

static void print_findings(const irr_findings *findings) {
    const irr_content content = irr_findings_content(findings, 0)->content;
    if (content == IRR_CONTENT_UNKNOWN)
        puts("the first output is not known to hold classes or detections");
    const irr_finding_info *found;
    for (int i = 0; (found = irr_findings_get(findings, i)); i++) {
        printf("class %ld, score %.3f", (long)found->class_id, found->score);
        if (content == IRR_CONTENT_DETECTIONS)
            printf(", box %.0f %.0f %.0f %.0f", found->left, found->top, found->right, found->bottom);
        printf("%s%s\n", found->label ? ": " : "", found->label ? found->label : "");
    }
}

/* IRR_OK is zero, so the first failure ends a chain. */
static int answer(const irr_vision *vision, const irr_port_info *port, irr_request *request,
                  const irr_picture *picture) {
    irr_tensor input;
    if (irr_vision_shape(vision, port, picture, &input))
        return 0;
    irr_framing framing;
    irr_findings *findings = NULL;
    input.data = malloc((size_t)irr_tensor_bytes(&input));
    int failed = irr_vision_prepare(vision, port, picture, &input, &framing) ||
                 irr_request_set_input(request, 0, &input) || irr_request_run(request) ||
                 irr_vision_decode(vision, 1, irr_request_output(request, 0), &framing, &findings);
    if (!failed)
        print_findings(findings);
    irr_findings_free(findings);
    free(input.data);
    return !failed;
}

static int classify(const char *network_path, const irr_picture *picture) {
    irr_network *network = NULL;
    irr_vision *vision = NULL;
    irr_plan *plan = NULL;
    irr_request *request = NULL;
    int failed = irr_network_read(network_path, NULL, NULL, &network) ||
                 irr_vision_create(network, IRR_USE_METADATA, &vision) ||
                 irr_plan_create(network, NULL, &plan) || irr_request_create(plan, &request) ||
                 !answer(vision, irr_network_input(network, 0), request, picture);
    if (failed)
        fprintf(stderr, "%s\n", irr_last_error());
    irr_request_free(request);
    irr_plan_free(plan);
    irr_vision_free(vision);
    irr_network_free(network);
    return !failed;
}

int main(int argc, char **argv) {
    if (argc != 3) {
        fputs("usage: classify NET.xml PICTURE.png\n", stderr);
        return 2;
    }
    irr_picture picture = {0, 0, 0, IRR_U8, NULL, 0, 0};
    int done = read_picture(argv[2], &picture) && classify(argv[1], &picture);
    free((void *)picture.pixels);
    return done ? EXIT_SUCCESS : EXIT_FAILURE;
}

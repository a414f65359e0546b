/* Prints the best class of a PNG picture:  classify NET.xml PICTURE.png
 *
 *   cc classify.c $(pkg-config --cflags --libs irrun libpng) -o classify */
#include <irrun/irrun.h>

#include <png.h>
#include <stdio.h>
#include <stdlib.h>

/* RGB pixels, as a tensor of dims [1, height, width, 3]. The caller frees its data. */
static int read_picture(const char *path, irr_tensor *picture) {
    png_image png = {0};
    png.version = PNG_IMAGE_VERSION;
    int done = png_image_begin_read_from_file(&png, path);
    if (done) {
        png.format = PNG_FORMAT_RGB;
        png.flags |= PNG_IMAGE_FLAG_16BIT_sRGB; /* or 16 bits would be taken as linear, and brightened */
        irr_tensor tensor = {IRR_U8, IRR_PLAIN, 4, {1, png.height, png.width, 3}, NULL};
        tensor.data = calloc(png.height, (size_t)png.width * 3);
        *picture = tensor;
        done = png_image_finish_read(&png, NULL, tensor.data, 0, NULL);
    }
    if (!done)
        fprintf(stderr, "%s: %s\n", path, png.message);
    return done;
}

static int print_best_class(const irr_tensor *output) {
    if (output->type != IRR_F32 || irr_tensor_count(output) == 0) {
        fputs("the network's first output is not a list of f32 scores\n", stderr);
        return EXIT_FAILURE;
    }
    const float *scores = (const float *)output->data;
    long best = 0;
    for (long i = 1; i < irr_tensor_count(output); i++)
        best = scores[i] > scores[best] ? i : best;
    printf("class %ld, score %.3f\n", best, scores[best]);
    return EXIT_SUCCESS;
}

static int classify(const char *network_path, const irr_tensor *picture) {
    irr_network *network = NULL;
    irr_plan *plan = NULL;
    irr_request *request = NULL;
    int status = EXIT_FAILURE;
    /* IRR_OK is zero, so the first failure ends the chain. Most published IR networks want BGR in 0..255. */
    if (irr_network_read(network_path, NULL, NULL, &network) ||
        irr_network_take_pictures(network, 0, IRR_PICTURE_RESIZE | IRR_PICTURE_REVERSE_CHANNELS, NULL,
                                  NULL) ||
        irr_plan_create(network, NULL, &plan) || irr_request_create(plan, &request) ||
        irr_request_set_input(request, 0, picture) || irr_request_run(request))
        fprintf(stderr, "%s\n", irr_last_error());
    else
        status = print_best_class(irr_request_output(request, 0));
    irr_request_free(request);
    irr_plan_free(plan);
    irr_network_free(network);
    return status;
}

int main(int argc, char **argv) {
    if (argc != 3) {
        fputs("usage: classify NET.xml PICTURE.png\n", stderr);
        return 2;
    }
    irr_tensor picture = {IRR_U8, IRR_PLAIN, 0, {0}, NULL};
    int status = read_picture(argv[2], &picture) ? classify(argv[1], &picture) : EXIT_FAILURE;
    free(picture.data);
    return status;
}

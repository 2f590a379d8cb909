/* A KEM and a signature with the shape of NIST's API, and no security at all.
 * Build it with: cc -shared -fPIC -O2 -o libtoy.so toy.c */

#include <stddef.h>

enum { KEY_BYTES = 900, SECRET_BYTES = 32, CIPHERTEXT_BYTES = 700, SIGNATURE_BYTES = 1500 };

/* Repeats `from` until `to` is full. */
static void repeat(unsigned char *to, size_t to_bytes, const unsigned char *from, size_t from_bytes) {
    for (size_t index = 0; index < to_bytes; index++) {
        to[index] = from[index % from_bytes];
    }
}

int toy_crypto_kem_keypair(unsigned char *public_key, unsigned char *secret_key) {
    for (size_t index = 0; index < SECRET_BYTES; index++) {
        secret_key[index] = (unsigned char)index;
    }
    repeat(public_key, KEY_BYTES, secret_key, SECRET_BYTES);
    return 0;
}

int toy_crypto_kem_enc(unsigned char *ciphertext, unsigned char *secret, const unsigned char *public_key) {
    repeat(ciphertext, CIPHERTEXT_BYTES, public_key, KEY_BYTES);
    repeat(secret, SECRET_BYTES, public_key, KEY_BYTES);
    return 0;
}

int toy_crypto_kem_dec(unsigned char *secret, const unsigned char *ciphertext, const unsigned char *secret_key) {
    (void)secret_key;
    repeat(secret, SECRET_BYTES, ciphertext, CIPHERTEXT_BYTES);
    return 0;
}

int toy_crypto_sign_keypair(unsigned char *public_key, unsigned char *secret_key) {
    return toy_crypto_kem_keypair(public_key, secret_key);
}

/* The "signature" repeats the message with its bits inverted, and the message follows it. */
int toy_crypto_sign(unsigned char *signed_message, unsigned long long *signed_bytes, const unsigned char *message,
                    unsigned long long message_bytes, const unsigned char *secret_key) {
    (void)secret_key;
    for (size_t index = 0; index < SIGNATURE_BYTES; index++) {
        signed_message[index] = (unsigned char)~message[index % message_bytes];
    }
    repeat(signed_message + SIGNATURE_BYTES, message_bytes, message, message_bytes);
    *signed_bytes = SIGNATURE_BYTES + message_bytes;
    return 0;
}

int toy_crypto_sign_open(unsigned char *message, unsigned long long *message_bytes,
                         const unsigned char *signed_message, unsigned long long signed_bytes,
                         const unsigned char *public_key) {
    (void)public_key;
    if (signed_bytes <= SIGNATURE_BYTES) {
        return -1;
    }
    *message_bytes = signed_bytes - SIGNATURE_BYTES;
    repeat(message, *message_bytes, signed_message + SIGNATURE_BYTES, *message_bytes);
    for (size_t index = 0; index < SIGNATURE_BYTES; index++) {
        if ((signed_message[index] ^ message[index % *message_bytes]) != 0xff) {
            return -1;
        }
    }
    return 0;
}

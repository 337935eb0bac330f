/* Prints the section, key and default of each config key, as if sysconfdir were /etc. */
#include <string.h>

#include "lib/base/text.h"
#include "lib/config/config.h"

int main(void)
{
    for (const struct config_key *each = config_keys; each < config_keys + CONFIG_KEY_COUNT;
         each++) {
        const char *value = text_or_empty(each->default_value);
        const bool is_in_etc = strncmp(value, SYSCONFDIR, strlen(SYSCONFDIR)) == 0;

        printf("%s\t%s\t%s%s\n", each->section, each->key, is_in_etc ? "/etc" : "",
               is_in_etc ? value + strlen(SYSCONFDIR) : value);
    }
    return 0;
}

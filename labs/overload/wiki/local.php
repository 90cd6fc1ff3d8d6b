<?php

declare(strict_types=1);

$conf['savedir'] = './data';
// Both would call outside.
$conf['updatecheck'] = 0;
$conf['dnslookups'] = 0;

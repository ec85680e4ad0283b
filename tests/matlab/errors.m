% Each wrong call raises its error, and repeating it does not grow the heap.
A = rand(12);
P = [0 0 0; 1 0 0; 0 1 0; 0 0 1];
T = [1 3 2; 1 2 4; 2 3 4; 1 4 3];
cases = {
    @() ridge.conv2(A), 'argument', 'usage'
    @() ridge.conv2(A, 1i), 'argument', 'B is complex'
    @() ridge.conv2(sparse(A), 1), 'argument', 'pass full(A)'
    @() ridge.conv2({A}, 1), 'argument', 'class cell'
    @() ridge.conv2(A, 'same'), 'argument', 'class char'
    @() ridge.conv2(ones(2, 2, 2), 1), 'argument', '3 dimensions'
    @() ridge.conv2(A, 1, 'half%s'), 'argument', '''half%s'' is unknown'
    @() ridge.conv2(A, 1, A), 'argument', 'must be a vector'
    @() ridge.conv2(A, NaN), 'argument', 'finite'
    @() ridge.imfilter(A, ones(2, 2, 2, 2, 2)), 'argument', 'h has 5 dimensions'
    @() ridge.imfilter(A, 1, 'c'), 'argument', 'ambiguous'
    @() ridge.imfilter(A, 1, [1 2]), 'argument', 'not one number'
    @() ridge.imfilter(int64(2) ^ 53 + 1, 0.5), 'data', 'A(1) has no exact double form'
    @() ridge.imfilter(int64(2) ^ 52, 3), 'data', '2^53'
    @() ridge.conv2(1, [0 intmax('uint64')]), 'data', 'B(2) has no exact'
    @() ridge.imfilter(A, 1, 'reflect'), 'argument', '''symmetric'' (b a | a b c), and'
    @() ridge.imfilter(ones(2, 6, 5), 1), 'argument', '''ChannelAxis'', 3'
    @() ridge.imfilter(ones(2, 3, 6, 5), 1), 'argument', '''ChannelAxis'', 3'
    @() ridge.imfilter(ones(2, 3, 6, 5), 1, 'ChannelAxis', 4), 'argument', 'need a DataFormat'
    @() ridge.imfilter(A, 1, 'ChannelAxis'), 'argument', 'needs a value'
    @() ridge.ssim(ones(2, 6, 5), ones(2, 6, 5)), 'argument', 'ChannelAxis'
    @() ridge.ssimmap(ones(2, 6, 5), ones(2, 6, 5), 1), 'argument', 'ChannelAxis'
    @() ridge.ssim(A, A, 'ChannelAxis', 3, 'DataFormat', 'SSC'), 'argument', 'drop one'
    @() ridge.ssim(A, A, 'Border', 'reflect'), 'argument', '''mirror'' (c b | a b c)'
    @() ridge.ssim(int16(-4095 * A), int16(A)), 'argument', 'int16, but no sample'
    @() ridge.ssim(uint16(4095 * A), uint16(4095 * A)), 'argument', 'no sample is above 4095'
    @() ridge.ssim(A, A(2:end, :)), 'argument', 'ref has [11 12]'
    @() ridge.ssim(A, single(A)), 'argument', 'ref is single'
    @() ridge.ssim([], []), 'argument', 'empty'
    @() ridge.ssim(int64(A), int64(A)), 'argument', 'needs a DynamicRange'
    @() ridge.ssim(A, A, 'Radius'), 'argument', 'pairs'
    @() ridge.ssim(A, A, 'Sigma', 1), 'argument', '''Radius'''
    @() ridge.ssim(A, A, 'Radius', -1), 'argument', 'Radius must'
    @() ridge.ssim(A, A, 'Radius', 1, 'Window', 1), 'argument', 'drop one'
    @() ridge.ssim(A, A, 'Radius', 9, 'Border', 'valid'), 'argument', 'window''s 55'
    @() ridge.ssim(A, A, 'Radius', 2, 'DynamicRange', 0), 'argument', 'DynamicRange is 0'
    @() ridge.ssim(A, A, 'Border', 'constant'), 'argument', '''valid'''
    @() ridge.ssim(A, A, 'Window', 'disk:3'), 'argument', 'no kernel has that name'
    @() ridge.ssim(A, A, 'Window', {1}), 'argument', 'class cell'
    @() ridge.ssim(A, A, 'Stride', 1.5), 'argument', 'whole number'
    @() ridge.ssim(A, A, 'Exponents', [1 0 1]), 'argument', '[1 1 1]'
    @() ridge.ssim(A, A, 'Regularization', [1 2 3]), 'argument', 'C2/2'
    @() ridge.ssim(A, A, 'Regularization', [0 0 0]), 'argument', 'positive'
    @() ridge.ssim(A, A, 'DataFormat', 'SSSS'), 'argument', 'three S'
    @() ridge.ssim(A, A, 'NumScales', 5), 'argument', 'at least 161'
    @() ridge.ssim(A, A, 'NumScales', 3, 'ScaleWeights', [1 2]), 'argument', 'each scale'
    @() ridge.ssimgrad(A, A, 'Weights', ones(2, 99)), 'argument', 'weights'
    @() ridge.ssim(ones(2, 2, 2), ones(2, 2, 2), 'DataFormat', 'SS'), 'argument', '2 letters'
    @() ridge.ssimmap(uint8(A), uint8(A), 1), 'argument', 'must be double'
    @() ridge.ssimmap(A, A, []), 'argument', 'window is empty'
    @() ridge.ssimmap(A, A, Inf), 'argument', 'finite'
    @() ridge.volume([T; 1 2 5], P), 'data', 'out of range in row 5'
    @() ridge.volume(T - 1, P, 'Reorient', true), 'data', 'triangle 1, counting from 1'
    @() ridge.volume(P), 'argument', '4x3'
    @() ridge.volume(struct('faces', 1:4, 'vertices', P)), 'argument', '4 corners'
    @() ridge.volume(struct('faces', T)), 'argument', 'faces and vertices'
    @() ridge.volume(T, P, 'Origin', [1 2]), 'argument', '3 real numbers'
    @() ridge.volume(T, P, 'Scale', 0), 'argument', 'positive'
    @() ridge.matvec(A, 1:3), 'argument', 'length 3'
    @() ridge.matvec(A, A(:, 1), 'Transpose', 'yes'), 'argument', 'Transpose must'
    @() ridge.matvec(int64([1; 2 ^ 62]), int8(4)), 'data', 'overflow in row 2'
    @() ridge.evaluate(3), 'argument', 'text'
    @() ridge.evaluate('a.*a +* 1', 'a', A), 'argument', 'column 7'
    @() ridge.evaluate('alpah', 'alpha', A), 'argument', 'did you mean "alpha"'
    @() ridge.evaluate('a + b', 'a', 1:2, 'b', 1:3), 'argument', '1x3'
    @() ridge.evaluate('a', 'a', 1, 'a', 2), 'argument', 'twice'
    @() ridge.evaluate('sum(a)', 'a', A, 'dim', 1), 'argument', 'dim is given, but'
    @() ridge.evaluate('a', A, A), 'argument', 'name'
    @() ridge.evaluate('a * a', 'a', int64([1 2 ^ 62])), 'data', 'at index [1, 2], counting from 1'
    @() ridge.evaluate('a[1]', 'a', A), 'argument', 'offset for each'
    @() ridge.evaluate('a', 'a', A, 'Steps', 2), 'argument', 'update'
    @() ridge.evaluate('a', 'a', A, 'Steps', 0, 'Update', 'a'), 'argument', 'Steps'
    @() ridge.evaluate('a', 'a', A, 'Update', 1), 'argument', 'Update must'
    @() ridge.evaluate('a', 'a', A, 'Update', {1}), 'argument', 'Update must'
    @() ridge.evaluate('a', 'a', A, 'Update', 'b'), 'argument', 'not among'
    @() ridge.evaluate('a', 'a', A, 'Border', 'valid'), 'argument', '''keep'''
    @() ridge.configure('Device', 'tpu'), 'argument', '''gpu'''
    @() ridge.configure('Threads', -1), 'argument', 'from 0 to 1024'
    @() ridge.internal.ridgeline('conv'), 'argument', '+ridge'
};

% The first rounds load and cache things. A leak is at least 32 bytes a call, in every round.
function bytes = growth_per_call(call)
    bytes = Inf;
    for attempt = 1:4
        before = heap_in_use();
        for repeat = 1:100
            try
                call();
            end
        end
        bytes = min(bytes, (heap_in_use() - before) / 100);
        if bytes < 16
            return
        end
    end
end

for row = cases.'
    [call, identifier, phrase] = row{:};
    failure = struct('identifier', '', 'message', 'no error');
    try
        call();
    catch failure
    end
    assert(strcmp(failure.identifier, ['ridge:' identifier]) ...
           && any(strfind(failure.message, phrase)), '%s: %s', func2str(call), failure.message);
    assert(growth_per_call(call) < 16, '%s leaks', func2str(call));
end

for call = {@() ridge.ssim(A, A, 'Radius', 1), @() ridge.evaluate('a > 0', 'a', A), ...
            @() ridge.imfilter(1:9, eye(3)), @() ridge.report(), ...
            @() ridge.volume(T, P, 'Weld', 0, 'Origin', 1:3)}
    assert(growth_per_call(call{1}) < 16, '%s leaks', func2str(call{1}));
end

function leak()
    persistent kept
    kept{end + 1} = rand();
end
assert(growth_per_call(@leak) >= 16, 'the check misses a leak');
